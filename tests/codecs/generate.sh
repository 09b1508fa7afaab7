#!/bin/sh
# Rewrites this module's generated files. Needs protoc (Debian's protobuf-compiler).
set -eu
cd "$(dirname "$0")"
go generate ./messages
go run ./rivalgen
pools=$(sed -n 's|^message \([A-Za-z]*\) .*|--go-vtproto_opt=pool=github.com/instep-netcode/instep/tests/codecs/pb.\1|p' pb/messages.proto)
# shellcheck disable=SC2086
protoc --plugin=protoc-gen-go="$(go tool -n protoc-gen-go)" --plugin=protoc-gen-go-vtproto="$(go tool -n protoc-gen-go-vtproto)" \
	--go_out=paths=source_relative:. --go-vtproto_out=paths=source_relative,features=marshal+unmarshal+size+pool:. $pools pb/messages.proto
go run github.com/instep-netcode/instep/wire/cmd/wiregen -o wire_gen.go $(sed -n 's/^type \(wire[A-Za-z]*\) .*/\1/p' rivals_gen.go programs.go)
