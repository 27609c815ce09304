"""The chart's values that several tests use."""

from .network import OUTSIDE_ADDRESS
from .support import Json

FAILOVER: Json = {
    "brokerGroups": {"broker-a": {"replicas": 3}, "broker-b": {"replicas": 3}},
    "etcd": {"endpoints": ["etcd.example:2379"]},
}

# The ports differ from the containers' own, so that a route with the wrong one fails.
OUTSIDE: Json = {
    "service": {"type": "LoadBalancer", "host": OUTSIDE_ADDRESS,
                "remotingPort": 18080, "grpcPort": 18081},
}

USERS: Json = {
    "users": {
        "ops": {"secretRef": {"name": "users", "key": "ops"}, "admin": True},
        "prometheus": {"secretRef": {"name": "users", "key": "prometheus"}, "observe": True},
        "shop": {"secretRef": {"name": "users", "key": "shop"},
                 "secondSecretRef": {"name": "users", "key": "shop-next"},
                 "publish": ["*"], "subscribe": ["*"], "groups": ["*"]},
    },
    "serviceMonitor": {"enabled": True, "user": "prometheus"},
}
