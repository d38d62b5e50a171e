"""Tables as people save them, read into columns of text and then into values."""
