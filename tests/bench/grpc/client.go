package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/netip"
	"time"

	pb "github.com/apache/rocketmq-clients/golang/v5/protocol/v2"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/durationpb"
)

const (
	// Far above the clients' 3 s, which a cold JVM on a busy machine overruns.
	callTimeout   = 30 * time.Second
	clientVersion = "5.1.4"
)

// A client is one connection, with an identity and a Telemetry stream of its own.
type client struct {
	connection *grpc.ClientConn
	service    pb.MessagingServiceClient
	identity   context.Context // Carries the metadata of every call.
	settings   *pb.Settings
	queues     map[string]*pb.MessageQueue // One per topic: a server searches them all anyway.
}

type clients []*client

// connect starts o.connections clients with the role that settings gives.
func connect(o options, settings *pb.Settings) (clients, error) {
	endpoints, err := parseEndpoints(o.address)
	if err != nil {
		return nil, err
	}
	settings.AccessPoint = endpoints
	settings.RequestTimeout = durationpb.New(callTimeout)
	settings.UserAgent = &pb.UA{Language: pb.Language_GOLANG, Version: clientVersion}

	var all clients
	for range o.connections {
		c, err := newClient(o, settings)
		if err == nil {
			all = append(all, c)
			if !o.bare {
				err = c.start(o.topics)
			}
		}
		if err != nil {
			all.close()
			return nil, err
		}
	}
	return all, nil
}

func parseEndpoints(address string) (*pb.Endpoints, error) {
	parsed, err := netip.ParseAddrPort(address)
	if err != nil || !parsed.Addr().Is4() {
		return nil, fmt.Errorf("%q is not an IPv4 address with a port", address)
	}
	return &pb.Endpoints{
		Scheme:    pb.AddressScheme_IPv4,
		Addresses: []*pb.Address{{Host: parsed.Addr().String(), Port: int32(parsed.Port())}},
	}, nil
}

func newClient(o options, settings *pb.Settings) (*client, error) {
	language := "GO"
	if o.liteTopics > 0 {
		// Keel gives Go's lite consumer one message at a time, because it would lose their order.
		language = "JAVA"
	}
	connection, err := grpc.NewClient("passthrough:///"+o.address,
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy(),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(1<<30)))
	if err != nil {
		return nil, err
	}
	return &client{
		connection: connection,
		service:    pb.NewMessagingServiceClient(connection),
		identity: metadata.AppendToOutgoingContext(context.Background(),
			"x-mq-client-id", "keel-bench@"+rand.Text(), "x-mq-language", language,
			"x-mq-client-version", clientVersion, "x-mq-protocol", "v2"),
		settings: settings,
		queues:   map[string]*pb.MessageQueue{},
	}, nil
}

// group is nil for a producer.
func (c *client) group() *pb.Resource {
	return c.settings.GetSubscription().GetGroup()
}

func (c *client) start(topics []string) error {
	for _, topic := range topics {
		if err := c.queryRoute(topic); err != nil {
			return fmt.Errorf("no route for %s: %w", topic, err)
		}
	}
	if err := c.exchangeSettings(); err != nil {
		return fmt.Errorf("no answer to Settings: %w", err)
	}
	return c.heartbeat()
}

func (c *client) queryRoute(topic string) error {
	ctx, cancel := context.WithTimeout(c.identity, callTimeout)
	defer cancel()
	reply, err := c.service.QueryRoute(ctx, &pb.QueryRouteRequest{
		Topic: &pb.Resource{Name: topic}, Endpoints: c.settings.AccessPoint,
	})
	if err := outcome(reply.GetStatus(), err); err != nil {
		return err
	}
	if len(reply.MessageQueues) == 0 {
		return errors.New("it has no queues")
	}
	c.queues[topic] = reply.MessageQueues[0]
	return nil
}

// exchangeSettings is the handshake without which Apache's proxy serves no receive. The stream
// stays open until the connection closes.
func (c *client) exchangeSettings() error {
	timeout := time.AfterFunc(callTimeout, func() { c.connection.Close() })
	defer timeout.Stop()
	stream, err := c.service.Telemetry(c.identity)
	if err != nil {
		return err
	}
	command := &pb.TelemetryCommand{Command: &pb.TelemetryCommand_Settings{Settings: c.settings}}
	if err := stream.Send(command); err != nil {
		return err
	}
	reply, err := stream.Recv()
	return outcome(reply.GetStatus(), err)
}

func (c *client) heartbeat() error {
	ctx, cancel := context.WithTimeout(c.identity, callTimeout)
	defer cancel()
	reply, err := c.service.Heartbeat(ctx, &pb.HeartbeatRequest{
		Group: c.group(), ClientType: c.settings.GetClientType(),
	})
	if err := outcome(reply.GetStatus(), err); err != nil {
		return fmt.Errorf("heartbeat: %w", err)
	}
	return nil
}

// close ignores failures: the measurement is over, and a server forgets silent clients anyway.
func (all clients) close() {
	for _, c := range all {
		ctx, cancel := context.WithTimeout(c.identity, time.Second)
		_, _ = c.service.NotifyClientTermination(ctx, &pb.NotifyClientTerminationRequest{
			Group: c.group(),
		})
		cancel()
		c.connection.Close()
	}
}
