"""Everything that talks to Azure: the login, requests to Azure Resource Manager (ARM), retries and waiting."""
