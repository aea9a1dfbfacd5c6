#!/bin/sh
# Makes a CA and a serving pair for Ringfence's Service, in a folder of your choice.
# Run it again on the same folder to renew the pair under the same CA.
set -eu

if [ $# -lt 1 ] || [ $# -gt 3 ] || [ "${1#-}" != "$1" ]; then
  echo "usage: $0 FOLDER [NAMESPACE [SERVICE]]" >&2
  exit 2
fi
folder=$1
host="${3:-ringfence}.${2:-ringfence-system}.svc"
case $host in *[!a-z0-9.-]*)
  echo "$0: $host is not a valid host name" >&2
  exit 2
  ;;
esac

umask 077
mkdir -p "$folder"
cd "$folder"
trap 'rm -f openssl.cnf tls.csr tls.key.new tls.crt.new' EXIT
cat > openssl.cnf <<END
[req]
distinguished_name = subject
[subject]
[ca]
basicConstraints = critical, CA:TRUE, pathlen:0
keyUsage = critical, keyCertSign
[serving]
basicConstraints = critical, CA:FALSE
extendedKeyUsage = serverAuth
subjectAltName = DNS:$host
END

if [ ! -e ca.crt ]; then
  openssl ecparam -name prime256v1 -genkey -noout -out ca.key
  openssl req -config openssl.cnf -extensions ca -x509 -new -sha256 -days 3650 \
    -subj /CN=ringfence-ca -key ca.key -out ca.crt
fi
openssl ecparam -name prime256v1 -genkey -noout -out tls.key.new
openssl req -config openssl.cnf -new -subj /CN=ringfence -key tls.key.new -out tls.csr
openssl x509 -req -in tls.csr -extfile openssl.cnf -extensions serving -sha256 -days 365 \
  -CA ca.crt -CAkey ca.key -set_serial "0x$(openssl rand -hex 16)" -out tls.crt.new
mv tls.key.new tls.key
mv tls.crt.new tls.crt
echo "Wrote ca.crt, ca.key, tls.crt and tls.key for $host to $folder."
