"""Deciding which objects are a shot's subject, from hints or automatically."""
