"""What the tests need to generate and run the TypeScript SDK."""
