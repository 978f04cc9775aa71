"""What is wanted: twists, poses, streams, paths, joint motions and self-motion."""
