"""What a layout must satisfy: stated relations, clearances and priors, each turned into constraints."""
