"""`amlcompute report`: turns Pulumi previews into one pull-request comment.

`previews` reads the files, `reader` reads Azure, `build` combines the two without I/O, and `markdown` formats that.
"""
