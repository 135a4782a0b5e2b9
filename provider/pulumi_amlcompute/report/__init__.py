"""`amlcompute report`: turns Pulumi previews into one pull-request comment.

`previews` reads the files, `reviewing` has their steps reviewed, `build` adds cost and limits, and `markdown` formats
the result.
"""
