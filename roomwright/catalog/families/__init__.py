"""One builder for each family of furniture, and the components that they share."""
