#!/bin/sh
# test.sh BROKER CONFIGURATION runs a copy of the broker alone in a folder, and is its client.
set -eu

folder=$(mktemp -d)
server=''
trap '[ -z "$server" ] || { kill "$server" && wait "$server"; }; rm -rf "$folder"' EXIT
cp "$1" "$folder/broker"
cp "$2" "$folder/keel.toml"
cd "$folder"
unset KEEL_PLUGIN_PATH NAMESRV_ADDR

mkfifo output
./broker serve -c keel.toml --set transport.remoting.listen=127.0.0.1:0 \
  --set transport.remoting.nameserver_listen=127.0.0.1:0 >output &
server=$!
read -r ready <output
NAMESRV_ADDR=$(echo "$ready" | sed 's/.* nameserver=\([^ ]*\).*/\1/')
export NAMESRV_ADDR

printf 'whenever you can\nurgent: call back\n' | ./broker send notes
received=$(./broker consume notes --sql 'prefix: urgent' --until-end)
echo "received: $received"
[ "$received" = 'urgent: call back' ]
