apiVersion: v2
name: sectional
description: A cluster of Sectional, a sharded document database with the HTTP API of CouchDB and Cloudant
type: application
version: 1.0.0
appVersion: "1.0.0"
kubeVersion: ">=1.25.0-0"
keywords: [database, couchdb, cloudant]
