"""`bidaf serve`: the HTTP routes, and the page that uses them."""
