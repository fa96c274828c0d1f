# The state of a chain's cyclic solver.
std_msgs/Header header
# Work is pending, or a goal, loop or limit is not satisfied.
bool unsolved
string unsolved_reason
ChainSolution solution
# The share of the requested velocity that is delivered, and why, if it is not all.
float64 velocity_scale
string velocity_message
