"""From a query to a ranking, and searching inside images."""
