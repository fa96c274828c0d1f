# Every goal that a chain must hold at once. An empty list releases the chain.
ChainGoal[] goals
# None, or one for each goal: the velocity of its link's origin, in the goal's frame.
geometry_msgs/Twist[] twists
