"""`amlcompute report`: turns Pulumi previews into one pull-request comment."""
