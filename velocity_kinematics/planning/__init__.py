"""What can be known before the arm moves.

`check_path` says whether the tool can follow a path, and how fast. It uses `curve`, `starts`, `trace`,
`preview` and `profile`. `plan_route` finds a route, and uses `route_goals`, `free_space` and `route_search`.
"""
