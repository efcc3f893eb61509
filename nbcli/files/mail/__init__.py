"""Raw mail to the text that a person would see."""
