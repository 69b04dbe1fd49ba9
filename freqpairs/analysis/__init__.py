"""What is made of the counts: measures, rules, recommendations, the profile and the report."""
