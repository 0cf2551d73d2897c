"""One Maker a calculation, and the jobs that a campaign is made of."""
