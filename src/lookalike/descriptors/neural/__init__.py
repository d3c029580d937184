"""Vision transformers: from the publisher's weights to a graph to a session."""
