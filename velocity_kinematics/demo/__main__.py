import signal
import sys

# Each of these ends the demo as Ctrl-C does: in good order, also during the imports, which take a second.
for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
    signal.signal(number, signal.default_int_handler)
try:
    from velocity_kinematics.demo.main import main

    sys.exit(main())
except KeyboardInterrupt:
    print("\nStopped.")
