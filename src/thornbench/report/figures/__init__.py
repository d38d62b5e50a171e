"""Seaborn figures. Each panel is narrow enough for a phone, and says how many draws it shows."""
