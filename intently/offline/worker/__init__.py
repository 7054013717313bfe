"""Runs each job in a process of its own. Only those processes load numeric libraries."""
