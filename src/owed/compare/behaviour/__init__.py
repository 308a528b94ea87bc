"""What was seen to change when programs ran, kept apart from what only differs in their code."""
