import signal
import sys

from velocity_kinematics.demo import STOP_SIGNALS

# Before the other imports, which take a second.
for number in STOP_SIGNALS:
    signal.signal(number, signal.default_int_handler)
try:
    from velocity_kinematics.demo.main import main

    sys.exit(main())
except KeyboardInterrupt:
    print("\nStopped.")
