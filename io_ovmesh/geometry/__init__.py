"""Array maths on the model."""
