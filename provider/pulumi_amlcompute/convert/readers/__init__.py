"""One reader for each file format. `matches` recognises a document, and `read` adds its computes to a conversion."""
