"""Networks in the formats of other tools: BIF, XMLBIF and Hugin."""
