// Package interop runs Apache's Go Remoting client against the broker that ../with-broker started.
package interop

import (
	"log"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/rlog"
)

var brokerAddress = requiredVariable("INTEROP_REMOTING")

func TestMain(m *testing.M) {
	if err := rlog.SetOutputPath(filepath.Join(requiredVariable("INTEROP_DIR"), "client.log")); err != nil {
		log.Fatal(err)
	}
	os.Exit(m.Run())
}

// Every client is given this: without it, the library asks a public host for a name server.
func nameServer() primitive.NsResolver {
	return primitive.NewPassthroughResolver([]string{requiredVariable("INTEROP_NAMESERVER")})
}

func requiredVariable(name string) string {
	value := os.Getenv(name)
	if value == "" {
		log.Fatalf("%s is not set; run tests/interop/run --suite go", name)
	}
	return value
}
