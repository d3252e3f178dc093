"""The MONAI bundle that traces the inner limiting membrane (ILM) and Bruch's membrane."""
