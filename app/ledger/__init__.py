"""A team's submissions, their files and its quota."""
