"""The HTML of the web pages, and the choice of the streets that the map draws."""
