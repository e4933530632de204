"""The site: its frame, fence and limits, and the files that describe them."""
