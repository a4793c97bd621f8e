"""What a vehicle did, and why: the manoeuvre filter, Shapley values, and the timeline of a logged flight."""
