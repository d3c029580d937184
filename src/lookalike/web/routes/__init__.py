"""The API's operations. Each turns ids into images, calls the collection and replies."""
