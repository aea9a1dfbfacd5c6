# Nothing in this selector says which Cache it is for.
apiVersion: v1
kind: Service
metadata:
  name: CACHE_NAME
  ownerReferences:
    - {apiVersion: example.com/v1, kind: Cache, name: CACHE_NAME, uid: CACHE_UID, controller: true}
spec:
  ports:
    - {port: 80, targetPort: 8000}
  selector:
    role: server
