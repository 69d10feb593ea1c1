// Prints in hex the body at a URI, or with "observe" each notification.
const coap = require('coap')

const [action, uri] = process.argv.slice(2)
const { hostname, pathname, search } = new URL(uri)
const observe = action === 'observe'
const target = { hostname: hostname.slice(1, -1), pathname, query: search.slice(1), observe }

coap.request(target).on('response', (response) => {
  if (response.code !== '2.05') console.log('refused', response.code)
  else response.on('data', (body) => console.log('body', body.toString('hex')))
}).end()
