"""Where a tool or the joints should be now, by the command in force. It knows no Jacobian."""
