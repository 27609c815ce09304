from rocketmq.v5.util import Misc

# The client would find its own address by connecting a socket to a public one. A test should stay
# on this machine.
Misc.get_local_ip = staticmethod(lambda: "127.0.0.1")
