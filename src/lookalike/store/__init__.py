"""What is kept on disk: the catalog, thumbnails and labels, and the files derived from them."""
