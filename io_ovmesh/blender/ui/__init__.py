"""Operators, menus and panels."""
