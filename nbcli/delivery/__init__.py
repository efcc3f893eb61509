"""Mail delivery: the filter and the spamd server."""
