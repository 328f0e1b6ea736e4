schema: schema.graphql # made by ./generate, and removed again
operations: [queries.graphql]
generated: generated.go
package: linear
bindings:
  DateTime: {type: time.Time}
