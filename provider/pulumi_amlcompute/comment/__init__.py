"""`amlcompute comment`: keeps one comment with the report on a pull request.

`posting` picks the service from CI's variables, `github` and `azure_repos` know one API each, `api` sends the requests,
and `body` turns a report into a comment without I/O.
"""
