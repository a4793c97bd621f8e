"""What the method is compared with: MAPPO, QMIX, and a flat policy that moves the sticks itself."""
