name: platform
description: A private Azure ML workspace with no account keys, and teams that can train in it
runtime: python
