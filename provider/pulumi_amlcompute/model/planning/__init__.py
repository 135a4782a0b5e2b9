"""What Pulumi stores, how it is compared with a program, and how it maps to ARM's request bodies."""
