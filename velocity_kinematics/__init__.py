"""Jacobians, singularity analysis and a resolved-rate servo for any URDF arm."""

from pkgutil import extend_path

# The generated msg and srv packages exist only in a colcon install, which a checkout on sys.path would hide.
__path__ = extend_path(__path__, __name__)
