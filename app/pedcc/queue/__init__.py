"""Waking workers. A message says only that there is work; SQL says which, and who has it.

So a lost message is sent again, and a doubled one finds nothing to claim.
"""
