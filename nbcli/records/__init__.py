"""The frozen results that the API returns and the commands print."""
